"""From a skeleton or motion-capture file to a recording: its joints, clock and unit."""
