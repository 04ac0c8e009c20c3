"""The pitch tracker."""
