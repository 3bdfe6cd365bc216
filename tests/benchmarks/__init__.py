"""Races Ingot beside other engines, on models that it builds itself."""
