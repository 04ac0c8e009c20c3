"""Audio in, and tables and TextGrids out."""
