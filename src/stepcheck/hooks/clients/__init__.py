"""How each client's hooks speak. Each module has a `Client`."""
