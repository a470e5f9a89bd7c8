"""Feedline's whole method on other people's training code. docs/case-studies has the results."""
