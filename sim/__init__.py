"""The simulated bench, behind the same Protocols as the real devices."""
