"""Rewinding a conversation and its files to before a message, and restoring what was rewound.

| Module     | Job                                                              |
|------------|------------------------------------------------------------------|
| `services` | Rewind and restore, each as a whole                              |
| `cuts`     | Where a conversation is cut, and which rows come after that      |
| `files`    | What to write to the workspace                                   |
| `rows`     | Setting rows aside and bringing them back; `plans` does plans    |
| `outside`  | What can't be taken back, as it happened outside the workspace   |
| `previews` | What a person is told first                                      |
"""
