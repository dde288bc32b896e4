<?xml version="1.0" encoding="UTF-8"?>
<!-- As fastdds.xml, for a graph that must stay on this host: UDP on loopback only. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
      <!-- Images travel in fragments of 64 KB, and each takes a place in the queue. -->
      <port_queue_capacity>1024</port_queue_capacity>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
      <interfaceWhiteList>
        <address>127.0.0.1</address>
      </interfaceWhiteList>
      <maxInitialPeersRange>32</maxInitialPeersRange>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <!-- When the default five announcements are missed, the next comes only after 3 s. -->
      <builtin>
        <discovery_config>
          <initialAnnouncements>
            <count>20</count>
          </initialAnnouncements>
          <!-- Sending to a frozen or killed process costs six times the CPU, until its lease ends.
               By default that takes 20 s. -->
          <leaseDuration>
            <sec>2</sec>
          </leaseDuration>
          <leaseAnnouncement>
            <sec>0</sec>
            <nanosec>250000000</nanosec>
          </leaseAnnouncement>
        </discovery_config>
      </builtin>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
        <transport_id>udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
