# The Qt views.
