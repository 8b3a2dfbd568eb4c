"""The sockets that keep pages up to date. They only show; pages act by HTTP."""
