"""Each client's transcript format, read into the neutral record. Only here are tools' names known."""
