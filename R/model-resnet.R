#' A ResNet for images, trained on ImageNet
#'
#' Gives ResNet-18 or ResNet-50 as a model. [tnr_run()] scores images with it, and [tnr_cut()] makes
#' it the start of a network for your own classes.
#'
#' The input, `images`, is (n, height, width, 3) with red, green and blue from 0 to 1, as
#' [tnr_images()] gives them. The model applies ImageNet's means and standard deviations itself. Any
#' size works, but the weights were trained at 224 by 224.
#'
#' The output, `fc`, has a score for each of ImageNet's 1000 classes. The layers before it are
#' `conv1`, `bn1`, `act1`, `maxpool`, `layer1` to `layer4` (whose values have their channels second)
#' and `global_pool`, which has 512 features an image in ResNet-18 and 2048 in ResNet-50.
#'
#' tnr does not include the classes' names. The columns follow the WordNet identifiers of ILSVRC
#' 2012 in sorted order, from `n01440764` (tench) to `n15075141` (toilet tissue), as do the lines of
#' `imagenet_classes.txt` in <https://github.com/pytorch/hub>.
#'
#' @section The download:
#' The first call with `pretrained = TRUE` downloads `model.safetensors` from
#' <https://huggingface.co/timm/resnet18.a1_in1k> (47 MB) or
#' <https://huggingface.co/timm/resnet50.a1_in1k> (102 MB). Each is pinned by its revision and its
#' checksum, and a copy that does not match is never used. Later calls need no connection, unless
#' the copy has been damaged. Where R cannot reach the site, download the file in a browser and give
#' its path.
#'
#' After a busy server, a dropped connection or a wrong checksum, the download starts again, up to
#' three times. It is given up after 10 seconds for each megabyte, or after `getOption("timeout")`
#' seconds if that is longer. These environment variables are obeyed:
#'
#' | Variable | Effect |
#' |---|---|
#' | `HF_ENDPOINT` | The address of a mirror, to use instead of the site. |
#' | `HF_HUB_OFFLINE` | With `1`, only the copy in the cache is used. |
#' | `HF_TOKEN` | Optional. Goes to the site or the mirror, and to no host that it redirects to. |
#'
#' The weights are kept in [tnr's cache][tnr_cache], and `tnr_clear_cache()` deletes them.
#'
#' @section Licence and credit:
#' The weights are from Ross Wightman's PyTorch Image Models (timm), which publishes them under the
#' Apache License 2.0. They were trained on ImageNet-1k, whose images have terms of their own.
#'
#' @param depth 18, or 50 for a network that is more accurate and slower.
#' @param pretrained `TRUE` for the published weights; `FALSE` for random ones, which follow
#'   [set.seed()]; or the path of a safetensors file with timm's or torchvision's names.
#' @param verbose Whether to announce a download and show its progress.
#' @return A model, like those of [tnr_read_onnx()].
#' @references
#' He, Zhang, Ren and Sun (2016). Deep residual learning for image recognition. arXiv:1512.03385.
#'
#' Wightman, Touvron and Jegou (2021). ResNet strikes back: an improved training procedure in timm.
#' arXiv:2110.00476.
#' @examples
#' model <- tnr_resnet(18, pretrained = FALSE)
#' images <- array(runif(2 * 32 * 32 * 3), c(2, 32, 32, 3))
#' dim(tnr_run(model, list(images = images))$fc)
#'
#' \dontrun{
#' photos <- tnr_images("photos", size = 224, center_crop = TRUE)
#' scores <- tnr_run(tnr_resnet(18), list(images = as.array(photos)))$fc
#' max.col(scores)
#' }
#' @export
tnr_resnet <- function(depth = 18, pretrained = TRUE, verbose = TRUE) {
  if (length(depth) != 1 || !is_whole(depth) || !depth %in% published_resnets$depth) {
    fix <- if (is.character(depth)) "To use a file, give its path as `pretrained`."
    stop_argument("depth", "18 or 50", depth, fix = fix)
  }
  verbose <- check_verbose(verbose)
  network <- resnet_network(depth)
  read <- function(path) read_resnet_weights(path, depth, network$shapes)
  weights <- if (isTRUE(pretrained)) {
    read(cached_download(published_resnet(depth), verbose))
  } else if (isFALSE(pretrained)) {
    random_resnet_weights(network)
  } else if (is.character(pretrained)) {
    read(check_existing_file(pretrained, "pretrained", "model.safetensors"))
  } else {
    stop_argument("pretrained", "TRUE, FALSE or the path of a safetensors file", pretrained)
  }
  replace(resnet_model(depth, network, weights), "trained", !isFALSE(pretrained))
}

published_resnets <- data.frame(
  depth = c(18, 50), bytes = c(46807446, 102469840),
  revision = c(
    "491b427b45c94c7fb0e78b5474cc919aff584bbf", "767268603ca0cb0bfe326fa87277f19c419566ef"
  ),
  md5 = c("d076589a5567be95693af02c1db78a28", "8ff42a9509770f974554c5e0c6f27ab6")
)

# A `remote`, as in model-download.R.
published_resnet <- function(depth) {
  name <- paste0("resnet", depth, ".a1_in1k")
  pinned <- published_resnets[published_resnets$depth == depth, ]
  list(
    url = hub_url(paste0("timm/", name), pinned$revision, "model.safetensors"),
    bytes = pinned$bytes, md5 = pinned$md5, name = paste0(name, ".safetensors"),
    what = paste0("ResNet-", depth, "'s weights"),
    by_hand = paste0("tnr_resnet(", depth, ", pretrained = \"path/to/model.safetensors\")")
  )
}

read_resnet_weights <- function(path, depth, shapes) {
  entries <- read_safetensors_header(path)$entries
  found <- lapply(entries, `[[`, "shape")
  # PyTorch's count of training steps plays no part in a result.
  found <- found[!endsWith(names(found), ".num_batches_tracked")]
  refuse <- function(problem, fix) {
    stop_tnr(
      "format", quote_path(path), " does not hold the weights of ResNet-", depth, ": ",
      problem, ".",
      fix = fix
    )
  }
  published <- paste0("The published file is ", published_resnet(depth)$url, ".")
  problem <- weights_mismatch(found, shapes)
  if (!is.null(problem)) {
    other <- setdiff(published_resnets$depth, depth)
    if (is.null(weights_mismatch(found, resnet_network(other)$shapes))) {
      refuse(paste0("they are those of ResNet-", other), paste0("Use `depth = ", other, "`."))
    }
    refuse(problem, published)
  }
  lapply(entries[names(shapes)], function(entry) {
    weight <- if (is_float_type(entry$dtype)) engine_tensor(entry_tensor(entry), "float32")
    if (is.null(weight) || !is.finite(engine_array(sum(weight)))) {
      refuse(paste0("`", entry$name, "` is not all finite floating-point numbers"), published)
    }
    weight
  })
}

# Words for the first way in which two named lists of shapes differ, or NULL.
weights_mismatch <- function(found, wanted) {
  some <- function(names) enumerate(paste0("`", names, "`"), most = 3)
  absent <- setdiff(names(wanted), names(found))
  extra <- setdiff(names(found), names(wanted))
  if (length(absent) > 0) {
    return(paste("it lacks", some(absent)))
  }
  # A deeper network, such as ResNet-34, has all the weights of a shallower one.
  if (length(extra) > 0) {
    return(paste("it also has", some(extra)))
  }
  name <- Find(function(name) !identical(found[[name]], wanted[[name]]), names(wanted))
  if (!is.null(name)) {
    shapes <- c(describe_shape(found[[name]]), describe_shape(wanted[[name]]))
    paste0("`", name, "` is ", shapes[1], ", not ", shapes[2])
  }
}
