"""Arrays in, results out. Nothing here knows a device."""
