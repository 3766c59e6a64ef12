<?xml version="1.0" encoding="UTF-8"?>
<!-- Built by `make jar`, which first has cargo build the native library. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>io.zoolet</groupId>
  <artifactId>zoolet</artifactId>
  <version>0.1.0</version>
  <name>Zoolet</name>
  <description>ZooKeeper as a library</description>

  <licenses>
    <license>
      <name>Apache-2.0</name>
    </license>
  </licenses>

  <properties>
    <maven.compiler.release>17</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <checkout>${project.basedir}/../..</checkout>
    <native.directory>${checkout}/build/java/native</native.directory>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <version>5.14.5</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <resources>
      <resource>
        <directory>${native.directory}</directory>
        <includes>
          <include>libzoolet_java.so</include>
        </includes>
        <targetPath>io/zoolet/native/${os.name}-${os.arch}</targetPath>
      </resource>
      <resource>
        <directory>${checkout}</directory>
        <includes>
          <include>LICENSE</include>
        </includes>
        <targetPath>META-INF</targetPath>
      </resource>
    </resources>

    <plugins>
      <plugin>
        <artifactId>maven-resources-plugin</artifactId>
        <version>3.3.1</version>
      </plugin>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.14.1</version>
        <configuration>
          <proc>none</proc>
          <useModulePath>false</useModulePath>
          <compilerArgs>
            <arg>-Xlint:all</arg>
            <arg>-Xdoclint:all,-missing</arg>
            <arg>-Werror</arg>
            <!-- The usual way to join strings takes longer to start than a server does. -->
            <arg>-XDstringConcat=inline</arg>
          </compilerArgs>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <version>3.4.2</version>
        <configuration>
          <archive>
            <!-- So would inflating the library, at every start. -->
            <compress>false</compress>
            <manifest>
              <addDefaultImplementationEntries>true</addDefaultImplementationEntries>
            </manifest>
          </archive>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <version>3.5.4</version>
        <configuration>
          <useModulePath>false</useModulePath>
          <argLine>-Xcheck:jni -XX:TieredStopAtLevel=1 -XX:+UseSerialGC</argLine>
          <systemPropertyVariables>
            <zoolet.test.jar>${project.build.directory}/${project.build.finalName}.jar</zoolet.test.jar>
            <zoolet.test.checkout>${checkout}</zoolet.test.checkout>
            <junit.jupiter.execution.timeout.default>120s</junit.jupiter.execution.timeout.default>
          </systemPropertyVariables>
          <forkedProcessTimeoutInSeconds>600</forkedProcessTimeoutInSeconds>
        </configuration>
        <executions>
          <!-- Many tests run the jar itself, so they come after it: `mvn verify`. -->
          <execution>
            <id>default-test</id>
            <phase>integration-test</phase>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-javadoc-plugin</artifactId>
        <version>3.11.2</version>
        <configuration>
          <doclint>all,-missing</doclint>
          <failOnWarnings>true</failOnWarnings>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
