"""Finding the cause of a refused calibration: `survey` sizes each flaw, and `flaws` ranks them."""
