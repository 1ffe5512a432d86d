/* Elastic-averaging SGD. Rank 0 is the parameter server and holds the centre; every other rank
 * trains its own copy of a small network on its own data. Every so many steps a worker and the
 * centre pull each other closer, with no waiting for the other workers.
 *
 * The network learns whether a point of the plane lies inside a ring.
 *
 *   mpicc -O2 easgd.c -o easgd -lm && beoctl run -np 11 ./easgd
 */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { HIDDEN = 32, SAMPLES = 4000, ROUNDS = 200, STEPS_PER_ROUND = 1000, REPORTS = 10 };
static const float LEARNING_RATE = 0.01f, ELASTICITY = 0.5f;

/* A row for each hidden unit, and one for the bias of the output. */
enum { X, Y, BIAS, OUT, COLUMNS, ROWS = HIDDEN + 1, WEIGHTS = ROWS * COLUMNS };
typedef float Network[ROWS][COLUMNS];

typedef struct {
  float x, y, inside;
} Sample;

static float uniform(void) { return (float)(2 * drand48() - 1); }

static void generate(Sample* samples, int seed) {
  srand48(seed);
  for (int i = 0; i < SAMPLES; i++) {
    const float x = 2 * uniform(), y = 2 * uniform(), radius = hypotf(x, y);
    samples[i] = (Sample){x, y, radius > 0.8f && radius < 1.7f};
  }
}

/* The probability that the point is inside. */
static float predict(Network net, Sample point, float* hidden) {
  float sum = net[HIDDEN][BIAS];
  for (int i = 0; i < HIDDEN; i++) {
    hidden[i] = tanhf(net[i][X] * point.x + net[i][Y] * point.y + net[i][BIAS]);
    sum += net[i][OUT] * hidden[i];
  }
  return 1 / (1 + expf(-sum));
}

/* One step down the gradient of the cross-entropy. */
static void learn(Network net, Sample point) {
  float hidden[HIDDEN];
  const float step = LEARNING_RATE * (point.inside - predict(net, point, hidden));
  net[HIDDEN][BIAS] += step;
  for (int i = 0; i < HIDDEN; i++) {
    const float back = step * net[i][OUT] * (1 - hidden[i] * hidden[i]);
    net[i][OUT] += step * hidden[i];
    net[i][X] += back * point.x;
    net[i][Y] += back * point.y;
    net[i][BIAS] += back;
  }
}

static void report(Network net, const Sample* held_out, int exchanges) {
  float hidden[HIDDEN], loss = 0, right = 0;
  for (int i = 0; i < SAMPLES; i++) {
    const float inside = predict(net, held_out[i], hidden);
    const float truth = held_out[i].inside ? inside : 1 - inside;
    loss -= logf(fmaxf(truth, 1e-7f));
    right += truth > 0.5f;
  }
  printf("exchanges %5d  held-out loss %.4f  accuracy %5.1f%%\n", exchanges, loss / SAMPLES,
         100 * right / SAMPLES);
  fflush(stdout);
}

/* Returns the sender. MPI_Recv would spin, and so starve ranks that share a core. */
static int receive(Network net, int source) {
  MPI_Request request;
  MPI_Status status;
  MPI_Irecv(net, WEIGHTS, MPI_FLOAT, source, 0, MPI_COMM_WORLD, &request);
  for (int done = 0; MPI_Test(&request, &done, &status), !done;) {
    nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
  }
  return status.MPI_SOURCE;
}

static void serve(Network centre, const Sample* held_out, int workers) {
  const int total = workers * ROUNDS;
  printf("elastic-averaging SGD: 1 parameter server, %d worker%s\n", workers,
         workers == 1 ? "" : "s");
  report(centre, held_out, 0);
  for (int exchanges = 1; exchanges <= total; exchanges++) {
    Network theirs;
    const int worker = receive(theirs, MPI_ANY_SOURCE);
    for (int i = 0; i < ROWS; i++) {
      for (int j = 0; j < COLUMNS; j++) {
        const float pull = ELASTICITY * (theirs[i][j] - centre[i][j]);
        centre[i][j] += pull;
        theirs[i][j] -= pull;
      }
    }
    MPI_Send(theirs, WEIGHTS, MPI_FLOAT, worker, 0, MPI_COMM_WORLD);
    if (exchanges % (total / REPORTS) == 0) report(centre, held_out, exchanges);
  }
}

static void work(Network net, const Sample* samples) {
  for (int round = 0; round < ROUNDS; round++) {
    for (int step = 0; step < STEPS_PER_ROUND; step++) learn(net, samples[lrand48() % SAMPLES]);
    MPI_Send(net, WEIGHTS, MPI_FLOAT, 0, 0, MPI_COMM_WORLD);
    receive(net, 0);
  }
}

int main(int argc, char** argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size < 2) {
    fprintf(stderr, "easgd: needs at least 2 ranks: a parameter server and a worker\n");
    MPI_Finalize();
    return 2;
  }

  /* All start from the same weights, but each has other data. */
  Network net;
  srand48(0);
  for (int i = 0; i < ROWS; i++) {
    for (int j = 0; j < COLUMNS; j++) net[i][j] = uniform();
  }
  static Sample samples[SAMPLES];
  generate(samples, rank + 1);

  if (rank == 0) {
    serve(net, samples, size - 1);
  } else {
    work(net, samples);
  }
  MPI_Finalize();
  return 0;
}
