"""The formant tracker."""
