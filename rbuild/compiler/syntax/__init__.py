"""Tokens, item trees and the parser. This package resolves no names and records no dependencies."""
