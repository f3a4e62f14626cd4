"""What pixels give: detectors, appearance, camera motion and flow."""
