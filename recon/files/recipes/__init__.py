"""Recipes: how to solve, measure, judge and export every capture of a kind."""
