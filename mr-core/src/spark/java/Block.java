package mr;

import java.io.Serializable;
import java.util.Comparator;
import java.util.Iterator;
import org.apache.spark.Partitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import scala.Tuple2;

/** Bytes of one part. Spark moves blocks and never looks inside them. */
final class Block implements Serializable {
    private static final long serialVersionUID = 1;

    final int part;
    final byte[] bytes;

    Block(int part, byte[] bytes) {
        this.part = part;
        this.bytes = bytes;
    }

    /** Where a block came from, which is its place in input order, and where it is going. */
    static final class Key implements Comparable<Key>, Serializable {
        private static final long serialVersionUID = 1;
        private static final Comparator<Key> ORDER =
                Comparator.<Key>comparingInt(key -> key.task).thenComparingLong(key -> key.offset);

        final int task;
        /** The bytes that the task gave before this block. */
        final long offset;
        final int partition;

        Key(int task, long offset, int partition) {
            this.task = task;
            this.offset = offset;
            this.partition = partition;
        }

        @Override
        public int compareTo(Key other) {
            return ORDER.compare(this, other);
        }
    }

    interface Route extends Serializable {
        int partition(Block block, int task, long offset);
    }

    /** Sends each block to the partition that {@code route} picks, where they lie in input order. */
    static JavaPairRDD<Key, Block> shuffle(JavaRDD<Block> blocks, int partitions, Route route) {
        JavaRDD<Tuple2<Key, Block>> keyed =
                blocks.mapPartitionsWithIndex((task, own) -> keyed(task, own, route), false);
        return JavaPairRDD.fromJavaRDD(keyed).repartitionAndSortWithinPartitions(new AsKeyed(partitions));
    }

    private static Iterator<Tuple2<Key, Block>> keyed(int task, Iterator<Block> blocks, Route route) {
        return new Iterator<>() {
            private long offset;

            @Override
            public boolean hasNext() {
                return blocks.hasNext();
            }

            @Override
            public Tuple2<Key, Block> next() {
                Block block = blocks.next();
                Key key = new Key(task, offset, route.partition(block, task, offset));
                offset += block.bytes.length;
                return new Tuple2<>(key, block);
            }
        };
    }

    private static final class AsKeyed extends Partitioner {
        private static final long serialVersionUID = 1;

        private final int partitions;

        AsKeyed(int partitions) {
            this.partitions = partitions;
        }

        @Override
        public int numPartitions() {
            return partitions;
        }

        @Override
        public int getPartition(Object key) {
            return ((Key) key).partition;
        }
    }
}
