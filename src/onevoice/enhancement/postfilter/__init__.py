"""The system of Mowlaee and Saeidi (2013), one module per stage. Section and equation numbers are that paper's."""
