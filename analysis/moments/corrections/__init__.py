"""What test patterns show of a bench: its bias, excess noise, crosstalk, gain and drift."""
