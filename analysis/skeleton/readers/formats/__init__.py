"""A module for each kind of skeleton file. Each gives `Points`, and knows nothing of joints."""
