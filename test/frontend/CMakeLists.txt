# ONNX's library parses the text form in which the tests write their models.
whet_test(frontend whet_frontend whet_tflite_schema onnx)
