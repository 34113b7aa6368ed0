"""Item response theory: calibration, linking and the tables that follow from them."""
