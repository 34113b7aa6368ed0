"""The checks that psychometricians run, as findings."""
