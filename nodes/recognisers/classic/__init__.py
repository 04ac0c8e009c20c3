"""The papers' general classifiers, which take any track."""
