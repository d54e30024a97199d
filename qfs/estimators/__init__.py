"""scikit-learn estimators, and the data preparation that they share."""
