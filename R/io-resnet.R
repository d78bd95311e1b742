#' @export
tnr_resnet <- function(depth = 18, pretrained = TRUE) {
  network <- resnet_network(depth)
  if (!isFALSE(pretrained)) stop_argument("pretrained", "FALSE", pretrained)
  resnet_model(depth, network, random_resnet_weights(network))
}
