"""The saved mail accounts, and what `setup` needs to add one: servers, local stores, services."""
