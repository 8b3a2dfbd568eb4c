"""A conversation's work as a git branch, and keeping up with its source.

| Job                                                          | Module     |
|--------------------------------------------------------------|------------|
| The server's own repository, where all commits are made      | mirror     |
| Three-way merges of whole trees                              | merges     |
| Files as they are checked out, and as git stores them        | converting |
| The folder or the remote that commits come from and go to    | places     |
| The workspace's own .git, which is never trusted             | agent_git  |
| Which part of a workspace is other people's work             | bases      |
| The commits of a push                                        | commits    |
| Update from source, and its conflicts                        | updates    |

Every function blocks, and refuses with a WorkspaceError.
"""
