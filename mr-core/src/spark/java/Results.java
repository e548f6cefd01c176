package mr;

import java.util.Iterator;
import java.util.List;
import org.apache.spark.api.java.JavaRDD;
import scala.Tuple2;

/** Brings blocks to the driver in order, a bounded batch at a time, however large one task's are. */
final class Results {
    private static final long BATCH = 32 << 20;

    /** How many bytes come before each task's, and last how many there are. */
    private final long[] starts;
    private final Iterator<Tuple2<Block.Key, Block>> blocks;
    private long given;

    Results(JavaRDD<Block> kept, List<Long> sizes) {
        long[] starts = new long[sizes.size() + 1];
        for (int task = 0; task < sizes.size(); task++) {
            starts[task + 1] = starts[task] + sizes.get(task);
        }
        this.starts = starts;
        int last = Math.toIntExact(starts[sizes.size()] / BATCH);
        Block.Route route = (block, task, offset) -> (int) Math.min(last, (starts[task] + offset) / BATCH);
        blocks = Block.shuffle(kept, last + 1, route).toLocalIterator();
    }

    /** The next block, or nothing after the last. */
    List<?> next() {
        if (!blocks.hasNext()) {
            expect(starts[starts.length - 1]);
            return List.of();
        }
        Tuple2<Block.Key, Block> next = blocks.next();
        expect(starts[next._1().task] + next._1().offset);
        given += next._2().bytes.length;
        return List.of(next._2().bytes);
    }

    /** A task that is run again halfway through its delivery may cut its blocks in other places. */
    private void expect(long position) {
        if (given != position) {
            throw new IllegalStateException("an executor was lost while its results were being read");
        }
    }
}
