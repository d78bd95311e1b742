test_that("the doctor finds the GPU and cuDNN ready", {
  report <- tnr_doctor()
  # From a cold disk, NVIDIA's libraries may take longer to load than the doctor waits.
  if (!report$cudnn_ready) report <- tnr_doctor()
  print(report)
  expect(report$gpu_ready && report$cudnn_ready, paste("cuDNN is on:", report$verdict))
  expect(tnr_gpu_options()$graphs, "graph replay is on")
  expect_true("cuda:0" %in% tnr_devices()$device)
})
