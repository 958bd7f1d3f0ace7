"""What flows act through. So far each provider only declares its contract."""
