// Trains a classifier on sparse random samples with each of LIBLINEAR's solvers.
#include "linear.h"
#include "workload.h"

enum { Samples = 1500, Features = 400, PerSample = 20, Classes = 3 };

static feature_node nodes[Samples][PerSample + 1], *samples[Samples];
static double labels[Samples];

int main(int argc, char **argv) {
  seed_from_arguments(argc, argv);
  for (int sample = 0; sample < Samples; sample++) {
    int label = random_below(Classes);
    for (int at = 0; at < PerSample; at++) {
      int index = 1 + at * (Features / PerSample) + random_below(Features / PerSample);
      nodes[sample][at] = {index, random_fraction() - (index % Classes == label ? 0.3 : 0.5)};
    }
    nodes[sample][PerSample].index = -1;
    samples[sample] = nodes[sample];
    labels[sample] = label;
  }
  set_print_string_function([](const char *) {});
  problem data = {Samples, Features, labels, samples, -1};
  for (int solver = L2R_LR; solver <= L2R_LR_DUAL; solver++) {
    parameter settings = {solver, 0.01, 1};
    settings.regularize_bias = 1;
    model *trained = train(&data, &settings);
    for (feature_node *sample : samples)
      add_double_to_checksum(predict(trained, sample));
    free_and_destroy_model(&trained);
  }
  print_checksum();
}
