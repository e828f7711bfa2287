"""One file per engine, and the encoding that they share."""
