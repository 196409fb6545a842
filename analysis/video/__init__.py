"""From a camera's footage to masks."""
