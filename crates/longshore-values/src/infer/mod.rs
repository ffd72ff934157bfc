//! Choosing a type that holds every value of a column unchanged.
