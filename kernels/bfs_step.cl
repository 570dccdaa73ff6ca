// A level of breadth-first search. Work-items that reach the same node write the same values.
typedef struct {
    int first_edge;
    int edges;
} Node;

kernel void bfs_step(global int *cost, global int *next, global const Node *nodes, global const int *targets,
                     global const char *frontier, global const char *visited, int level, int n) {
    int id = get_global_id(0);
    if (id < n && frontier[id]) {
        for (int e = nodes[id].first_edge; e < nodes[id].first_edge + nodes[id].edges; e++) {
            int target = targets[e];
            if (!visited[target]) {
                cost[target] = level + 1;
                next[target] = 1;
            }
        }
    }
}
