"""Pull requests on GitHub, GitLab, and Gitea or Forgejo. No Django.

`base.py` has the shape that each forge's file fills in, and `hosts.py` picks the forge for a URL.
"""
