"""Device Protocols, the rig that sequences them, and one module per real device."""
