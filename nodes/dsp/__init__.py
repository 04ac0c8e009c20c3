"""Signal mathematics that nodes share."""
