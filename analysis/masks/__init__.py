"""From pictures of two tones to the body in each frame."""
