"""Moving bytes between the host and a device."""
