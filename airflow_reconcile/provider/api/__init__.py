"""What the web app needs from Airflow. Only the API server loads this."""
