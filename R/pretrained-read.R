#' Pretrained models for text and images
#'
#' Reads a model that others have already trained, from the Hugging Face Hub (a public collection of
#' models) or from a folder. `predict()` then turns each text or image into a vector of numbers,
#' called an embedding. If the model is a classifier, it gives labels instead. To train the model
#' further on your own outcome, give it to [tnr_fit()] as `model`. `vignette("text")` shows all of
#' this.
#'
#' tnr reads models of the kinds BERT, DistilBERT, RoBERTa and XLM-R for text, and ViT and DINOv2
#' for images. Any other kind gives an error that names it. The weights must be in safetensors
#' files, such as `model.safetensors`. tnr never opens Python's pickle files, such as
#' `pytorch_model.bin`, because they can run harmful code.
#'
#' A model is downloaded once, checked against the Hub's checksums, and kept in
#' [a cache][tnr_cache]. After that it works offline. To download from a mirror, put its address in
#' the environment variable `HF_ENDPOINT`. To forbid downloads, set `HF_HUB_OFFLINE=1`. For a model
#' that is private or gated (one that needs a login), download the files yourself and give their
#' folder.
#'
#' @section Texts:
#' The model's tokenizer splits each text into *tokens*, which are words or pieces of words, and
#' adds special tokens that mark the start and the end. This needs the stringi package.
#'
#' The model computes a vector for each token, and these are combined into one vector for the text.
#' A model from the sentence-transformers library has settings that say how to combine them, and
#' whether to scale the result to length 1. For other models, tnr takes their mean.
#'
#' A text with more than `max_tokens` tokens is cut short, and a warning says how many texts were.
#' An empty text still gets a vector, from the special tokens alone. `NA` gives `NA`. However,
#' [tnr_fit()] and the predictions of its fits treat `NA` as an empty text.
#'
#' @section Images:
#' Give a folder, the paths of image files, or [tnr_images()]. The images are resized, cropped and
#' scaled as the model's own settings say. If you give an array, it must already have the model's
#' height and width, and pixel values between 0 and 1. An image's vector is the model's summary of
#' the whole image, known as its class token.
#'
#' @section Fine-tuning:
#' `tnr_fit(x, y, model = model)` adds a new last layer to the model, and trains both. `x` is a
#' character vector or images. You can also use a formula whose only predictor is the text.
#'
#' By default, training takes a few epochs in batches of 16. The learning rate peaks at 0.0001 for
#' small models and at 0.00005 for larger ones. The new layer's rate is ten times as high, unless
#' you give your own `optimizer`. The model's table with a vector for each token is not trained,
#' unless you give `freeze = FALSE`. The fit contains the tokenizer, so it needs no download to
#' predict.
#'
#' @param name The name of a model on the Hub, or a folder that holds its files.
#' @param max_tokens The most tokens to keep from each text, counting the special ones. The default
#'   is the model's own limit.
#' @param revision Which version of the model to download: a branch, tag or commit on the Hub.
#' @param verbose Whether to show the progress of downloads.
#' @param object,model The result of `tnr_pretrained()`.
#' @param newdata,texts A character vector of texts. For an image model, `newdata` is images.
#' @param type `"response"` gives labels if the model is a classifier, and vectors if it is not.
#'   `"prob"` gives a classifier's probabilities, and `"embedding"` always gives the vectors.
#' @param ... Not used.
#' @inheritParams tnr_fit
#' @return `tnr_pretrained()` gives a model, which [saveRDS()] can store. `predict()` gives a matrix
#'   with a row for each text or image, or a factor of labels. `tnr_tokenize()` gives a list with an
#'   integer vector for each text. These are the tokens' numbers in the model's vocabulary, counted
#'   from 0.
#' @seealso [tnr_quantize()]
#' @examples
#' \dontrun{
#' model <- tnr_pretrained("sentence-transformers/all-MiniLM-L6-v2")
#' vectors <- predict(model, c("A cat sat on the mat.", "A kitten lay on the rug.", "Tax is due."))
#' vectors %*% t(vectors) # how alike they are
#' }
#' @export
tnr_pretrained <- function(name, max_tokens = NULL, revision = "main", verbose = TRUE) {
  if (!is_json_string(check_given(name)) || is.na(name)) {
    stop_argument("name", "the name of a model, or a folder", name)
  }
  verbose <- check_verbose(verbose)
  files <- model_files(path.expand(name), revision, verbose)
  model <- as_model_fault(files, "description", read_pretrained(files))
  files$finish()
  if (!is.null(max_tokens)) {
    most <- if (is.null(model$tokenizer)) 0 else nrow(model$weights$positions.table)
    if (check_count(max_tokens, "max_tokens", 3) > most) {
      stop_argument("max_tokens", paste("at most", most, "for this model"), max_tokens)
    }
    model$tokenizer$max_tokens <- as.integer(max_tokens)
  }
  model
}

# A pretrained model is plain R data. Raise the version when older code could misread a new one.
pretrained_version <- 1L

read_pretrained <- function(files) {
  config <- files$json("config.json") %||% files$lack("config.json")
  family <- family_of(config, files)
  model <- list(
    version = pretrained_version, name = basename(files$name), family = config$model_type,
    sizes = encoder_sizes(config, family), pooling = "first", normalizes = FALSE,
    namespace = topenv()
  )
  if (isTRUE(family$is_image)) {
    model$image <- image_settings(files)
  } else {
    if (is.null(family$classifier)) model[c("pooling", "normalizes")] <- sentence_pooling(files)
    model$tokenizer <- read_tokenizer(files)
  }
  model$weights <- transformer_weights(files, family, config, model$sizes, model$image)
  if (!is.null(model$tokenizer)) {
    model$tokenizer <- with_limits(model$tokenizer, model$weights, files)
  }
  if (!is.null(family$classifier)) {
    model$classifier <- classifier_settings(config, family, model$weights)
  }
  structure(model, class = "tnr_pretrained")
}

check_pretrained <- function(model, name) {
  if (!inherits(model, "tnr_pretrained")) {
    stop_argument(name, "the result of tnr_pretrained()", model)
  }
  check_stored_form(
    model, "model", pretrained_version, c("sizes", "weights"), "call tnr_pretrained() again"
  )
}

with_limits <- function(tokenizer, weights, files) {
  tokens <- c(
    length(tokenizer$pieces) - 1, tokenizer$added$token, tokenizer$before, tokenizer$after
  )
  stopifnot(tokens >= 0, tokens < nrow(weights$words.table))
  settings <- files$json("sentence_bert_config.json")
  limits <- c(settings$max_seq_length, files$json("tokenizer_config.json")$model_max_length)
  tokenizer$max_tokens <- as.integer(min(limits[1], nrow(weights$positions.table)))
  stopifnot(tokenizer$max_tokens > length(c(tokenizer$before, tokenizer$after)))
  replace(tokenizer, "lowercase", isTRUE(settings$do_lower_case))
}

# The pooling, and whether vectors are then given a length of 1.
sentence_pooling <- function(files) {
  modules <- files$json("modules.json")
  if (is.null(modules) && !is.null(files$path("sentence_bert_config.json"))) {
    files$lack("modules.json", "It says how the vectors are pooled. Get the whole model again.")
  }
  types <- sub(".*[.]", "", vapply(modules, `[[`, "", "type"))
  for (type in setdiff(types, c("Transformer", "Pooling", "Normalize"))) {
    files$refuse(paste("a", type, "module"))
  }
  pooling <- "mean"
  for (module in modules[types == "Pooling"]) {
    settings <- files$json(
      paste0(module$path, "/config.json")
    ) %||% files$lack("settings for pooling")
    flags <- Filter(isTRUE, settings[startsWith(names(settings), "pooling_mode_")])
    modes <- c(
      sub("^pooling_mode_|_tokens?$", "", sub("_tokens?$", "", names(flags))),
      unlist(settings[["pooling_mode"]])
    )
    pooling <- unname(c(mean = "mean", cls = "first")[modes])
    if (length(pooling) != 1 || is.na(pooling)) files$refuse(paste("the pooling", toString(modes)))
  }
  list(pooling, "Normalize" %in% types)
}

# `task` is "classes", "labels" or "numbers".
classifier_settings <- function(config, family, weights) {
  numbers <- paste(seq_along(weights$classifier.bias) - 1)
  labels <- vapply(
    numbers, function(i) config$id2label[[i]] %||% paste0("LABEL_", i), "", USE.NAMES = FALSE
  )
  problem <- config$problem_type %||% if (length(labels) == 1) "regression" else "classes"
  task <- switch(problem, regression = "numbers", multi_label_classification = "labels", "classes")
  list(labels = make.unique(labels), task = task, activation = family$classifier$activation)
}

# The `size` of the images, as tnr_images() takes their `center_crop`, and each channel's scaling.
image_settings <- function(files) {
  json <- files$json("preprocessor_config.json") %||% files$lack("preprocessor_config.json")
  sides <- function(size) {
    rep_len(
      as.integer(if (is.list(size)) unlist(size[c("height", "width", "shortest_edge")]) else size),
      2
    )
  }
  crops <- isTRUE(json$do_center_crop)
  keeps_shape <- is.list(json$size) && !is.null(json$size$shortest_edge)
  if (crops != keeps_shape || isFALSE(json$do_resize) || !isTRUE((json$resample %||% 2) %in% 2:3)) {
    files$refuse("its own way of resizing images")
  }
  size <- sides(if (crops) json$crop_size else json$size)
  scaling <- function(values, otherwise) {
    rep_len(as.double(if (isFALSE(json$do_normalize)) otherwise else unlist(values)), 3)
  }
  settings <- list(
    size = size, center_crop = if (crops) size[1] / json$size$shortest_edge,
    is_cubic = isTRUE(json$resample == 3), center = scaling(json$image_mean, 0),
    scale = scaling(json$image_std, 1)
  )
  stopifnot(
    size > 0, size <= 8192, is.finite(settings$center), settings$scale > 0,
    settings$center_crop <= 1
  )
  settings
}

#' @export
print.tnr_pretrained <- function(x, ...) {
  x <- check_pretrained(x, "x")
  labels <- x$classifier$labels
  takes <- if (is.null(x$image)) {
    paste("texts of up to", count_of(x$tokenizer$max_tokens, "token"))
  } else {
    paste("images, at", describe_shape(x$image$size))
  }
  writeLines(c(
    paste0(
      "<tnr_pretrained> ", x$name, ": ", x$family, " with ", count_of(x$sizes$layers, "layer"),
      if (is_quantized(x)) ", in 8 bits"
    ),
    format_fields(Takes = takes, Gives = if (is.null(labels)) {
      paste0("vectors of ", count_of(x$sizes$width, "number"), if (x$normalizes) ", of length 1")
    } else {
      paste0(count_of(length(labels), "label"), ": ", enumerate(labels, most = 4))
    })
  ))
  invisible(x)
}

#' @rdname tnr_pretrained
#' @export
tnr_tokenize <- function(model, texts) {
  tokenizer <- if (inherits(check_given(model), "tnr_fit")) {
    model$predictors[["tokenizer"]]
  } else {
    check_pretrained(model, "model")[["tokenizer"]]
  }
  if (is.null(tokenizer)) stop_tnr("argument", "This model has no tokenizer.")
  texts <- read_texts(check_given(texts), "`texts`")
  found <- tokenize_texts(tokenizer, texts, "`texts`")
  tokens <- unname(split(found$tokens, rep_groups(found$lengths)))
  stats::setNames(replace(tokens, is.na(texts), list(NA_integer_)), names(texts))
}
