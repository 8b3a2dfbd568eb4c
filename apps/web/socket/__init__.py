"""The socket that keeps a conversation's page up to date. It only shows; pages act by HTTP."""
