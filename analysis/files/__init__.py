"""Tables, archives and manifests, and the one way in which a file is written."""
