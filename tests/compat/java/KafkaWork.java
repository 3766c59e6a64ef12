import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.IntegerDeserializer;
import org.apache.kafka.common.serialization.IntegerSerializer;

/** Produces the numbers from 0, dealt out over a topic's partitions, and reads them back. */
final class KafkaWork extends Program {
  private static final int PARTITIONS = 4;

  private final Map<String, Object> settings;
  private final Admin admin;
  private final KafkaProducer<Integer, Integer> producer;
  private final Map<String, Integer> produced = new HashMap<>();

  KafkaWork(String brokers) {
    settings = Map.of("bootstrap.servers", brokers);
    admin = Admin.create(settings);
    producer = new KafkaProducer<>(settings, new IntegerSerializer(), new IntegerSerializer());
  }

  @Override
  Object obey(String[] command) throws Exception {
    var topic = command[1];
    switch (command[0]) {
      case "create" -> {
        var wanted = new NewTopic(topic, PARTITIONS, Short.parseShort(command[2]));
        admin.createTopics(List.of(wanted)).all().get();
      }
      case "delete" -> admin.deleteTopics(List.of(topic)).all().get();
      case "produce" -> produce(topic, Integer.parseInt(command[2]));
      case "consume" -> {
        return consume(topic, command[2]);
      }
      default -> throw new IllegalArgumentException(command[0]);
    }
    return OK;
  }

  private void produce(String topic, int count) throws Exception {
    int end = produced.merge(topic, count, Integer::sum);
    var sent = new ArrayList<Future<?>>();
    for (int number = end - count; number < end; number++) {
      sent.add(producer.send(new ProducerRecord<>(topic, number % PARTITIONS, null, number)));
    }
    for (var outcome : sent) {
      outcome.get();
    }
  }

  /** Reads on from the group's offsets to the end, and says how many records that was. */
  private int consume(String topic, String group) {
    var own = new HashMap<>(settings);
    own.putAll(Map.of("group.id", group, "auto.offset.reset", "earliest"));
    var numbers = new IntegerDeserializer();
    try (var consumer = new KafkaConsumer<>(own, numbers, numbers)) {
      consumer.subscribe(List.of(topic));
      int count = 0;
      for (int ended = 0; ended < PARTITIONS; ) {
        for (var record : consumer.poll(Duration.ofMillis(100))) {
          // So a record that is lost, repeated or out of order shows.
          expect((int) record.offset() * PARTITIONS + record.partition(), record.value());
          count++;
          ended += record.value() + PARTITIONS >= produced.get(topic) ? 1 : 0;
        }
      }
      consumer.commitSync();
      return count;
    }
  }
}
