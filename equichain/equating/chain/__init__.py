"""A form's routes to the base form, its conversion table and its reported scores."""
