//! Compares the device's curves with closed forms, and with integrals in double precision.

mod light;
mod merging;
mod support;
mod volumes;
