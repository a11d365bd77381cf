# Usage: Rscript mvtnorm.R FILE L. Each row of FILE has L limits, then their correlations.
# Prints, for each algorithm, its name, its seconds a point and its values.
arguments <- commandArgs(TRUE)
rows <- as.matrix(read.table(arguments[1]))
l <- as.integer(arguments[2])
points <- lapply(seq_len(nrow(rows)), function(i) {
  list(upper = unname(rows[i, 1:l]), corr = matrix(rows[i, -(1:l)], l))
})
algorithms <- list(
  GenzBretz = mvtnorm::GenzBretz(), GenzBretz = mvtnorm::GenzBretz(maxpts = 1e7, abseps = 1e-4),
  Miwa = mvtnorm::Miwa(32, FALSE), Miwa = mvtnorm::Miwa(128, FALSE)
)
set.seed(1)
if (l <= 3) algorithms$TVPACK <- mvtnorm::TVPACK(abseps = 1e-8)
for (i in seq_along(algorithms)) {
  all <- function() {
    sapply(points, function(x) {
      mvtnorm::pmvnorm(upper = x$upper, corr = x$corr, algorithm = algorithms[[i]], keepAttr = FALSE)
    })
  }
  values <- tryCatch(all(), error = function(e) NULL)
  if (is.null(values)) next
  times <- c()
  while (sum(times) < 0.3) {
    start <- Sys.time()
    all()
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  }
  cat(names(algorithms)[i], min(times) / length(points), sprintf("%.12f", values), "\n")
}
