flow: demo
steps:
	- id: build
